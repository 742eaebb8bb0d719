# A GraphQL connection: the cursor goes in the body, and a reply with "errors" fails the run.
http:
  base_url: ${GITHUB_API:-https://api.github.com}
  auth: { type: bearer, token: "${GITHUB_TOKEN}" }

streams:
  starred:
    request:
      url: /graphql
      json:
        query: |
          query ($first: Int!, $after: String) {
            viewer {
              starredRepositories(first: $first, after: $after) {
                totalCount
                nodes { id nameWithOwner }
                pageInfo { hasNextPage endCursor }
              }
            }
          }
    items: $.data.viewer.starredRepositories.nodes
    paginate:
      type: cursor
      in: body
      cursor_param: variables.after
      page_size_param: variables.first
      page_size: 100
      cursor_path: $.data.viewer.starredRepositories.pageInfo.endCursor
      has_more_path: $.data.viewer.starredRepositories.pageInfo.hasNextPage
      total_path: $.data.viewer.starredRepositories.totalCount
