hosts: [api.github.com]
variables: {GITHUB_TOKEN: ghp_dummy}
# GitHub has no idempotency key. A PUT makes a commit or a merge, so it cannot be repeated freely.
defaults: {idempotent_methods: [PATCH, DELETE]}
routes:
  - {method: GET, path: /user, reply: &user {login: alex, id: 1, type: User, name: Alex Morgan}}
  - {method: GET, path: /users/*, reply: {<<: *user, login: "${path.2}", url: "${url}"}}
  - method: GET
    path: /repos/*/*
    reply:
      id: 1
      name: ${path.3}
      full_name: ${path.2}/${path.3}
      owner: {login: "${path.2}", id: 2, type: Organization}
      description: An example repository.
      private: false
      default_branch: main
      language: Python
      stargazers_count: 12
      forks_count: 3
      open_issues_count: 0
      url: ${url}
      html_url: https://github.com/${path.2}/${path.3}
  - path: /repos/*/*/issues/comments/*
    reply: {id: 1, body: "${body.body}", user: *user, url: "${url}"}
  - path: /repos/*/*/issues
    status: 201
    remember:
      id_field: number
      assume_exists: true
      newest_first: true
      filter: {state: open}
      item: &issue
        <<: &made {user: *user, url: "${url}", created_at: "${now}", updated_at: "${now}"}
        id: ${number}
        number: ${number}
        state: open
        title: The export fails
        body: The export fails on an empty list.
        comments: 0
        labels: {$each: "${body.labels}", name: "${each}"}
        assignees: {$each: "${body.assignees}", login: "${each}"}
        assignee: null
        milestone: null
        html_url: https://github.com/${path.2}/${path.3}/issues/${item.number}
  - path: /repos/*/*/issues/*/comments
    status: 201
    remember: &comments
      item:
        <<: *made
        id: ${number}
        body: ""
        html_url: https://github.com/${path.2}/${path.3}/issues/${path.5}#issuecomment-${item.id}
  - {method: GET, path: /repos/*/*/issues/*/labels, reply: []}
  - {path: /repos/*/*/issues/*/labels, idempotent: true, reply: {$each: "${body}", name: "${each}"}}
  - path: /repos/*/*/issues/*/assignees
    status: 201
    idempotent: true
    reply: {assignees: {$each: "${body.assignees}", login: "${each}"}}
  - path: /repos/*/*/pulls
    status: 201
    remember:
      id_field: number
      assume_exists: true
      newest_first: true
      filter: {state: open}
      item:
        <<: *issue
        head: {ref: "${body.head}", sha: &sha 6dcb09b5b57875f334f61aebed695e2e4193db5e}
        base: {ref: "${body.base}", sha: *sha}
        draft: false
        merged: false
        mergeable: true
        issue_url: ${origin}/repos/${path.2}/${path.3}/issues/${item.number}
        html_url: https://github.com/${path.2}/${path.3}/pull/${item.number}
  - {path: /repos/*/*/pulls/*/comments, status: 201, remember: *comments}
  - {path: /repos/*/*/pulls/*/reviews, remember: *comments}
  - method: GET
    path: /repos/*/*/pulls/*/files
    reply:
      - filename: export.py
        sha: *sha
        status: modified
        additions: 1
        deletions: 1
        changes: 2
        patch: "@@ -1 +1 @@\n-first = rows[0]\n+first = rows[:1]"
  - method: PUT
    path: /repos/*/*/pulls/*/merge
    reply: {sha: &new_sha "${hex}00000000", merged: true, message: Pull Request successfully merged}
  - method: GET
    path: /repos/*/*/contents
    reply:
      - &file {type: file, name: README.md, path: README.md, sha: *sha, size: 10}
  - method: GET
    path: /repos/*/*/contents/**
    reply: &content
      {<<: *file, name: "${path.-1}", path: "${rest}", url: "${url}", encoding: base64, content: IyBFeGFtcGxlCg==}
  - {method: GET, path: /repos/*/*/readme, reply: {<<: *content, name: README.md, path: README.md}}
  - path: /repos/*/*/contents/**
    reply:
      content: {type: file, name: "${path.-1}", path: "${rest}", sha: *new_sha, url: "${url}"}
      commit: {sha: *new_sha, message: "${body.message}"}
  - {method: GET, path: /repos/*/*/branches, reply: [&branch {name: main, commit: {sha: *sha}}]}
  - {method: GET, path: /repos/*/*/branches/**, reply: {<<: *branch, name: "${rest}"}}
  - method: GET
    path: /repos/*/*/git/ref*/**
    reply: {ref: "refs/${rest}", url: "${url}", object: {type: commit, sha: *sha}}
  - method: POST
    path: /repos/*/*/git/refs
    status: 201
    reply: {ref: "${body.ref}", object: {type: commit, sha: "${body.sha}"}}
  - method: GET
    path: /repos/*/*/commits
    reply: [{sha: *sha, author: *user, commit: {message: Add the export}}]
  - {path: /repos/*/*/releases, status: 201, remember: {item: {<<: *made, id: "${number}"}}}
  - {method: GET, path: /search/*, reply: {total_count: 0, incomplete_results: false, items: []}}
  - {method: POST, path: /markdown, read: true, text: "${body.text}"}
  # A token lasts an hour, and fetching another does no harm.
  - method: POST
    path: /app/installations/*/access_tokens
    read: true
    status: 201
    reply: {token: ghs_dummy, expires_at: "2099-01-01T00:00:00Z"}
