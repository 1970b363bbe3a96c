apiVersion: apps/v1
kind: Deployment
metadata:
  name: polyfitd
spec:
  selector:
    matchLabels: {app: polyfitd}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: polyfitd}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # Above drain_seconds plus shutdown_seconds (35).
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      # Otherwise the Service below sets POLYFITD_PORT to tcp://..., which is not a port.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: polyfitd
          image: polyfitd:0.2.0 # Build it from the Dockerfile, push it, and name it here.
          ports:
            - {name: http, containerPort: 8000}
          env:
            - {name: POLYFITD_LOG_FORMAT, value: json}
            - {name: POLYFITD_DRAIN_SECONDS, value: "10"}
            # No pod starts without this Secret. To serve with no key, delete the variable.
            - name: POLYFITD_API_KEY
              valueFrom:
                secretKeyRef: {name: polyfitd, key: api-key}
          # One worker at the default limits: see docs/operation.md.
          resources:
            requests: {cpu: "1", memory: 2560Mi}
            limits: {memory: 2560Mi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 3
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: polyfitd
spec:
  selector: {app: polyfitd}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: polyfitd
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: polyfitd}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
