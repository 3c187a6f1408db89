# Workers for a master behind a Service named locust-master.
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainbot-worker}
spec:
  replicas: 20
  selector: {matchLabels: {app: trainbot-worker}}
  template:
    metadata: {labels: {app: trainbot-worker}}
    spec:
      containers:
        - name: worker
          image: trainbot:latest
          args: [worker, "tcp://locust-master:5557", --out, /recordings]
          env: [{name: TRAINBOT_JOB_KEY, valueFrom: {secretKeyRef: {name: trainbot, key: job-key}}}]
          resources: {requests: {cpu: "2", memory: 512Mi}}
          volumeMounts: [{name: recordings, mountPath: /recordings}]
      volumes: [{name: recordings, emptyDir: {}}]
