# An organisation's repositories and their issues. Later runs fetch only the issues that changed.
http:
  base_url: ${GITHUB_API:-https://api.github.com}
  auth: { type: bearer, token: "${GITHUB_TOKEN}" }
  rate_limit: 10/s

streams:
  repos:
    request: { url: "/orgs/${GITHUB_ORG}/repos" }
    paginate: { type: link-header, page_size_param: per_page, page_size: 100 }
    key: id
  issues:
    from: repos
    request:
      url: "/repos/{{input.owner.login}}/{{input.name}}/issues"
      query: { state: all }
    paginate: { type: link-header, page_size_param: per_page, page_size: 100 }
    incremental: { field: $.updated_at, param: since, lookback: 5m }
    responses: { 410: skip } # the repository has turned issues off
    key: id
    steps:
      - filter: "!@.pull_request"
      - map:
          id: "{{item.id}}"
          repo: "{{input.name}}"
          title: "{{item.title}}"
          state: "{{item.state}}"

to: sqlite:github.db
