# SendGrid has no idempotency key.
hosts: [api.sendgrid.com, api.eu.sendgrid.com]
variables: {SENDGRID_API_KEY: SG.dummy}
routes:
  - {method: POST, path: /v3/mail/send, status: 202, text: "", headers: {X-Message-Id: "${hex}"}}
  - {method: POST, path: /v3/mail/batch, status: 201, reply: {batch_id: "${hex}"}}
  - {method: PUT, path: /v3/marketing/contacts, status: 202, reply: {job_id: "${uuid}"}}
  - {method: GET, path: /v3/marketing/contacts, reply: &none {result: [], contact_count: 0}}
  - {method: POST, path: /v3/marketing/contacts/search, read: true, reply: *none}
  - {method: POST, path: /v3/marketing/contacts/search/emails, read: true, reply: {result: {}}}
  - path: /v3/marketing/lists
    remember: {item: {id: "${uuid}", contact_count: 0}, listing: {result: "${items}"}}
  - path: /v3/templates
    status: 201
    remember:
      assume_exists: true
      item: {id: "d-${hex}", name: Receipt, generation: dynamic, versions: []}
      listing: {result: "${items}", templates: "${items}"}
  - method: POST
    path: /v3/validations/email
    read: true
    reply: {result: {email: "${body.email}", verdict: Valid, score: 0.9}}
  - {method: GET, path: /v3/suppression/**, reply: []}
  - {method: GET, path: /v3/stats, reply: []}
  - {method: GET, path: /v3/messages, reply: {messages: []}}
