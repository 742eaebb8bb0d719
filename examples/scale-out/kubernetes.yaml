# Four workers, and a planner that runs each night. They need an image that has culvert, and:
#
#   kubectl create configmap culvert --from-file=planner.yaml --from-file=worker.yaml
#   kubectl create secret generic culvert --from-literal=API_URL=... --from-literal=API_TOKEN=... \
#       --from-literal=KAFKA_BROKERS=... --from-literal=DATABASE_URL=...
apiVersion: apps/v1
kind: Deployment
metadata:
  name: culvert-worker
spec:
  replicas: 4
  # An extra worker during an update would exceed the API's rate limit.
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  selector:
    matchLabels: { app: culvert-worker }
  template:
    metadata:
      labels: { app: culvert-worker }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      terminationGracePeriodSeconds: 60 # to finish and commit what is in hand
      securityContext: { runAsNonRoot: true, runAsUser: 65534 }
      containers:
        - name: culvert
          image: registry.example.com/culvert:0.1.0
          command: [culvert, run, /etc/culvert/worker.yaml]
          args: ["--metrics=0.0.0.0:9464", "--log-format=json"]
          envFrom:
            - secretRef: { name: culvert }
          env:
            - { name: WORKER_RATE, value: 25/s } # 100/s over 4 replicas
          ports:
            - { name: metrics, containerPort: 9464 }
          livenessProbe:
            httpGet: { path: /health, port: metrics }
          readinessProbe:
            httpGet: { path: /ready, port: metrics }
          volumeMounts:
            - { name: pipelines, mountPath: /etc/culvert }
      volumes:
        - { name: pipelines, configMap: { name: culvert } }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: culvert-planner
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          securityContext: { runAsNonRoot: true, runAsUser: 65534 }
          containers:
            - name: culvert
              image: registry.example.com/culvert:0.1.0
              command: [culvert, run, /etc/culvert/planner.yaml]
              args: ["--state=/var/lib/culvert/planner.state", "--log-format=json"]
              envFrom:
                - secretRef: { name: culvert }
              volumeMounts:
                - { name: pipelines, mountPath: /etc/culvert }
                - { name: state, mountPath: /var/lib/culvert }
          volumes:
            - { name: pipelines, configMap: { name: culvert } }
            - { name: state, emptyDir: {} } # a restarted container goes on where it was
