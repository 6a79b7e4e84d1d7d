# Replicas of the Dockerfile's image: kubectl apply -f kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tfc-server
spec:
  replicas: 3
  selector:
    matchLabels: {app: tfc-server}
  template:
    metadata:
      labels: {app: tfc-server}
    spec:
      containers:
        - name: triton
          image: tfc-server
          # As many cores as the instances have threads in all.
          resources:
            limits: {cpu: "4", memory: 2Gi}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            initialDelaySeconds: 30
---
# It balances connections, not requests, so each client should keep several. It does not keep a
# sequence on one replica, so it is for models with no state.
apiVersion: v1
kind: Service
metadata:
  name: tfc-server
spec:
  selector: {app: tfc-server}
  ports:
    - {name: http, port: 8000}
