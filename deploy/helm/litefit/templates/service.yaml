apiVersion: v1
kind: Service
metadata:
  {{- include "litefit.metadata" . | nindent 2 }}
spec:
  # Headless: the name gives every ready pod, and the client takes them in turn.
  clusterIP: None
  selector:
    {{- include "litefit.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
