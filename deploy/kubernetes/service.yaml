apiVersion: v1
kind: Service
metadata:
  name: geokin
  labels: {app.kubernetes.io/name: geokin}
spec:
  selector: {app.kubernetes.io/name: geokin}
  ports:
    - {name: http, port: 6066, targetPort: http}
