# An organisation's repositories and their owners, as a Meteor recipe.
#   METEOR_ORG=acme METEOR_GITHUB_TOKEN=… culvert run examples/meteor/github.yaml
name: github
version: v1beta1
source:
  name: http
  scope: "{{ .org }}"
  config:
    request:
      url: '{{ or .github_api "https://api.github.com" }}/orgs/{{ .org }}/repos'
      query_params: [{ key: per_page, value: 100 }]
      headers: { Authorization: "Bearer {{ .github_token }}" }
      content_type: application/json
      accept: application/json
    script:
      engine: tengo
      source: |
        urn := func(type, id) { return format("urn:github:%s:%s:%s", recipe_scope, type, id) }

        repos := response.body
        for page := 2; len(repos) > 0; page++ {
          for repo in repos {
            owner := urn("user", repo.owner.id)
            emit({urn: owner, type: "user", name: repo.owner.login, source: "github"})
            emit({urn: urn("repository", repo.id), type: "repository", name: repo.name,
                  description: repo.description, source: "github", stars: repo.stargazers_count},
                 {type: "owned_by", target_urn: owner})
          }
          next := copy(request)
          next.QueryParams = append(request.QueryParams, {key: "page", value: page})
          repos = execute_request(next)[0].body // of a failed request, this stops the run
        }
processors:
  - name: labels
    config: { labels: { team: platform } }
sinks:
  - name: file
    config: { path: github.ndjson, format: ndjson }
  - name: graph
    config: { url: "sqlite:github.db" }
