# pgcrier as a native sidecar (Kubernetes 1.29 or later): it starts before the application, and stops
# after it, so the application's last events go out.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      terminationGracePeriodSeconds: 45
      containers:
        - name: shop
          image: your-application
      initContainers:
        - name: pgcrier
          image: pgcrier
          restartPolicy: Always
          args: [run, --table, orders_outbox, --http, ":9464", --log-format, json]
          env:
            - {name: PGCRIER_DATABASE_URL, value: "postgresql://app@db/shop"}
            - {name: PGCRIER_DATABASE_PASSWORD_FILE, value: /run/secrets/database/password}
            - {name: PGCRIER_BROKERS, value: "kafka:9092"}
          ports:
            - {name: pgcrier, containerPort: 9464}
          # No readiness probe: it would take the application out of service whenever Kafka is away.
          livenessProbe:
            httpGet: {path: /healthz, port: pgcrier}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 48Mi}
            limits: {memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: database, mountPath: /run/secrets/database, readOnly: true}
            - {name: scratch, mountPath: /tmp} # `verify` sorts there.
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: database
          secret: {secretName: shop-database}
