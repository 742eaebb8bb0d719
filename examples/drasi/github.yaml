# An organisation's repositories, and who owns them. Paging is by Link header.
endpoints:
  - url: ${REPOS_URL:-https://api.github.com/orgs/curl/repos}
    headers:
      Accept: application/vnd.github+json
      X-GitHub-Api-Version: "2022-11-28"
    auth: { type: bearer, token_env: GITHUB_TOKEN }
    pagination: { type: link-header, page_size_param: per_page, page_size: 100 }
    response:
      mappings:
        - elementType: node
          template:
            id: "repo-{{item.id}}"
            labels: [Repository]
            properties:
              name: "{{item.full_name}}"
              stars: "{{item.stargazers_count}}"
        - elementType: relation
          template:
            id: "owns-{{item.id}}"
            labels: [OWNS]
            from: "account-{{item.owner.id}}"
            to: "repo-{{item.id}}"
