apiVersion: apps/v1
kind: Deployment
metadata:
  name: geokin
  labels: {app.kubernetes.io/name: geokin}
spec:
  replicas: 2 # at most one for each partition of the posts topic
  strategy:
    # A new worker loads every profile, so replace one at a time.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: geokin}
  template:
    metadata:
      labels: {app.kubernetes.io/name: geokin}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "6066"
        prometheus.io/path: /metrics
    spec:
      automountServiceAccountToken: false
      # A service named geokin would otherwise add GEOKIN_* variables that are no settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: geokin}
      containers:
        - name: worker
          image: geokin
          args: [worker]
          envFrom:
            - configMapRef: {name: geokin}
            - secretRef: {name: geokin}
          env:
            # Named as well, so that a pod whose secret lacks one says so and does not start.
            - name: GEOKIN_REDIS_URL
              valueFrom:
                secretKeyRef: {name: geokin, key: GEOKIN_REDIS_URL}
            - name: GEOKIN_HTTP_TOKEN
              valueFrom:
                secretKeyRef: {name: geokin, key: GEOKIN_HTTP_TOKEN}
          ports:
            - {name: http, containerPort: 6066}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          # Not /readyz: a worker waits out a server that is down, and a restart would not help.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            # Every worker holds all profiles, so memory follows the data and not the replicas.
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kernels, mountPath: /var/cache/geokin}
            - {name: tmp, mountPath: /tmp}
            - {name: ca, mountPath: /etc/geokin, readOnly: true}
      volumes:
        - {name: kernels, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: ca
          configMap: {name: geokin-ca, optional: true}
