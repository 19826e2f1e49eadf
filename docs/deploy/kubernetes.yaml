# Three name servers that are replicas. Push the image that the Dockerfile builds,
# name it below, and:
#   kubectl apply -f kubernetes.yaml
# A broker should reach every server, so give brokers the list in NAMESRV_PEERS.
# Clients can use namesrv:9876. Before you delete a pod or its volume, run
#   kubectl exec namesrv-0 -- namesrv health --without ITS-NAME-IN-NAMESRV_PEERS
apiVersion: v1
kind: Service
metadata: {name: namesrv-pods}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # Brokers and peers must reach a server before it is ready.
  selector: {app: namesrv}
  ports:
    - {name: rocketmq, port: 9876}
    - {name: http, port: 19876}
---
apiVersion: v1
kind: Service
metadata: {name: namesrv}
spec:
  selector: {app: namesrv}
  ports:
    - {name: rocketmq, port: 9876}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: namesrv}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: namesrv}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: namesrv}
spec:
  serviceName: namesrv-pods
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: namesrv}
  template:
    metadata:
      labels: {app: namesrv}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 25
      securityContext:
        runAsNonRoot: true
        runAsUser: 3000
        runAsGroup: 3000
        fsGroup: 3000 # Without it the volume is root's, and the server cannot use it.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: namesrv}
      containers:
        - name: namesrv
          image: namesrv
          imagePullPolicy: IfNotPresent
          command: [namesrv]
          args:
            - --httpAddress=0.0.0.0:19876
            - --enableShutdownGracefully
            - --shutdownWaitTimeSeconds=10
            - --logFormat=json
          env:
            - {name: NAMESRV_PEERS, value: "namesrv-0.namesrv-pods:9876;namesrv-1.namesrv-pods:9876;namesrv-2.namesrv-pods:9876"}
            - {name: NAMESRV_REPLICATE_KV, value: "true"}
          ports:
            - {name: rocketmq, containerPort: 9876}
            - {name: http, containerPort: 19876}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /home/rocketmq/namesrv}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
