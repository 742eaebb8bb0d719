# A Fluvio connector file, which culvert runs as it is.
#
#     STATUS_URL=https://api.example.com/status TOKEN=... culvert run examples/fluvio-connector.yaml
apiVersion: 0.1.0
meta:
  version: 0.4.3
  name: status-poller
  type: http-source
  topic: status
  secrets:
    - name: TOKEN
http:
  endpoint:
    secret:
      name: STATUS_URL
  interval: 30s
  headers:
    - "Authorization: Bearer ${{ secrets.TOKEN }}"
transforms:
  - uses: infinyon/jolt@0.4.1
    with:
      spec:
        - operation: shift
          spec:
            status:
              indicator: level
              description: text
