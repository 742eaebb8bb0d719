# Two related streams from the sample API, into SQLite.
http:
  base_url: ${DEMO_API}
  auth: { type: bearer, token: "${DEMO_TOKEN}" }

streams:
  stations:
    request: { url: /stations }
    items: $.stations
    paginate: { type: offset-limit, page_size: 100, total_path: $.total }
    key: id
  readings:
    from: stations # one list for each station
    request: { url: "/stations/{{input.id}}/readings" }
    paginate: { type: link-header }
    incremental: { field: $.at, param: since }
    steps:
      - map: { station: "{{input.id}}", at: "{{item.at}}", level: "{{item.level_cm}}" }
    key: [station, at]

to: sqlite:demo.db
