# Where the servers keep paused sandboxes and snapshots. volume-patch.yaml gives it to them.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: jetable, namespace: jetable}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 100Gi}}
