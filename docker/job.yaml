# Push the image to your registry, name it below, and create the three claims.
apiVersion: batch/v1
kind: Job
metadata:
  name: vad-benchmark
spec:
  backoffLimit: 4
  podFailurePolicy:
    rules:
      # An evicted pod's successor resumes, so eviction is no failure.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # 1: the table is written, but some videos failed. 2: bad input. Trying again changes neither.
      - action: FailJob
        onExitCodes:
          operator: In
          values: [1, 2]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: benchmark
          image: vad-pipeline:0.1.0
          args: [ucf-crime, /data, --out, /out, --device, cuda]
          env:
            - name: OMP_NUM_THREADS
              value: "16"
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: "16", memory: 32Gi}
            limits: {nvidia.com/gpu: 1, memory: 32Gi}
          volumeMounts:
            - {name: data, mountPath: /data, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: out, mountPath: /out}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: vad-data, readOnly: true}}
        - {name: cache, persistentVolumeClaim: {claimName: vad-cache}}
        - {name: out, persistentVolumeClaim: {claimName: vad-out}}
