---
# Measures every Linux node once, then idles until it is deleted. gather.sh saves the records.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ktoll
  labels:
    app.kubernetes.io/name: ktoll
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ktoll
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ktoll
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
          effect: NoSchedule
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        # The filter adds to the price of every call. Unconfined gives the node's own prices.
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: measure
          # Build it from the Containerfile, and name your own registry here and below.
          image: localhost/ktoll:0.2.0
          # The log must hold the record alone. The warnings are in the record too.
          command: [sh, -c, 'exec ktoll measure --format=json "$@" 2>"$ERRORS"', ktoll]
          # Globs and flags of `ktoll measure`.
          args: []
          env:
            - name: ERRORS
              value: /dev/termination-log
          # There is no CPU limit, because throttling would distort the figures.
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: scratch
              mountPath: /tmp
      containers:
        # A DaemonSet restarts a pod that ends.
        - name: idle
          image: localhost/ktoll:0.2.0
          command: [sleep, infinity]
          resources:
            requests:
              cpu: 1m
              memory: 4Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: scratch
          emptyDir: {}
