apiVersion: olm.operatorframework.io/v1
kind: ClusterObjectDeployment
metadata:
  name: cod-example
spec:
  progressDeadlineMinutes: 5
  template:
    spec:
      collisionProtection: Prevent
      phases:
      - name: configuration
        objects:
        - type: InlineManifest
          inlineManifest:
            apiVersion: v1
            kind: ConfigMap
            metadata:
              name: cod-example
              namespace: default
            data:
              message: A
