# A JSON patch of the Deployment, for tenants: the file `keys` of the Secret jetable-keys.
- {op: add, path: /spec/template/spec/volumes/-, value: {name: keys, secret: {secretName: jetable-keys}}}
- {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: keys, mountPath: /etc/jetable-keys, readOnly: true}}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --keys=/etc/jetable-keys/keys}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --max-per-tenant=50}
