# Three nodes that found their cluster by themselves. See docs/cluster.md.

# Each pod's own name. It must resolve before the pod is ready, or the founders could not meet.
apiVersion: v1
kind: Service
metadata:
  name: corral-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: corral}
  ports:
    - {name: redis, port: 6379}
    - {name: peer, port: 16379}
    - {name: sentinel, port: 26379}
    - {name: http, port: 8379}
---
# For clients: any node that is ready.
apiVersion: v1
kind: Service
metadata:
  name: corral
spec:
  selector: {app.kubernetes.io/name: corral}
  ports:
    - {name: redis, port: 6379}
    - {name: sentinel, port: 26379}
    - {name: http, port: 8379}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: corral
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: corral}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: corral
spec:
  serviceName: corral-nodes
  replicas: 3
  # No node is ready until all three have started.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: corral}
  template:
    metadata:
      labels: {app.kubernetes.io/name: corral}
    spec:
      # Links would set variables that start with CORRAL_, as the node's settings do.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # More than the drain delay, and the 7 s that a node then takes at most.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/name: corral}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: corral}
      containers:
        - name: corral
          image: corral:0.2.0 # build it from the Dockerfile, and push it to your registry
          command: [corral, serve]
          args:
            - --listen=0.0.0.0:6379
            - --http=0.0.0.0:8379
            - --peer-listen=0.0.0.0:16379
            - --sentinel=0.0.0.0:26379
            - --peers=corral-0.corral-nodes:16379,corral-1.corral-nodes:16379,corral-2.corral-nodes:16379
            - --peer-advertise=$(POD).corral-nodes:16379
            - --advertise=$(POD).corral-nodes.$(NAMESPACE).svc:6379
            - --sentinel-advertise=$(POD).corral-nodes.$(NAMESPACE).svc:26379
            - --dir=/data/corral
            - --secret-file=/secrets/secret
            - --drain-delay=10s
            - --log-format=json
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # As a variable, it also serves "kubectl exec corral-0 -- corral cluster status".
            - {name: CORRAL_PASSWORD_FILE, value: /secrets/password}
          ports:
            - {name: redis, containerPort: 6379}
            - {name: http, containerPort: 8379}
            - {name: peer, containerPort: 16379}
            - {name: sentinel, containerPort: 26379}
          # With TLS, add "scheme: HTTPS" to both probes.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # --maxmemory follows from this limit.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: corral, defaultMode: 288} # 0440
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 12Gi}
