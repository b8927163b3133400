version: v2
clean: true
managed:
  enabled: true
  override:
    - file_option: go_package
      value: dlos.example/client/dlosv1
plugins:
  - local: [go, tool, protoc-gen-go]
    out: dlosv1
    opt: module=dlos.example/client/dlosv1
  - local: [go, tool, protoc-gen-go-grpc]
    out: dlosv1
    opt: module=dlos.example/client/dlosv1
