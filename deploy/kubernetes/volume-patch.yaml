# A JSON patch of the Deployment, for the claim in volume.yaml.
- {op: add, path: /spec/template/spec/volumes/-, value: {name: store, persistentVolumeClaim: {claimName: jetable}}}
- {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: store, mountPath: /store}}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --volume=/store}
- {op: add, path: /spec/template/spec/securityContext/fsGroup, value: 1000}
