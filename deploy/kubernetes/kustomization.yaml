# Workers for a Kafka and a Redis that you already run. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  - name: geokin
    newName: registry.example.com/geokin # where you pushed the image
    newTag: 0.1.0
configMapGenerator:
  - name: geokin
    literals:
      - GEOKIN_KAFKA_BOOTSTRAP=kafka:9092
      - GEOKIN_HTTP_HOST=0.0.0.0
      - GEOKIN_LOG_FORMAT=json
      # For a secured Kafka, with the user name and password in the secret:
      # - GEOKIN_KAFKA_SECURITY_PROTOCOL=SASL_SSL
      # - GEOKIN_KAFKA_SASL_MECHANISM=SCRAM-SHA-512
      # - GEOKIN_KAFKA_CA_FILE=/etc/geokin/ca.crt
