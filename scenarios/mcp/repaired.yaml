name: mcp-repaired
target:
  graph: support.py:repaired
  input: {case: C-17, email: buyer@shop.test, title: The lamp is broken}
  env:
    CRM_URL: ${crm.url}
services:
  crm:
    kind: mcp
    tools:
      find_contact: {read: true, arguments: {email: string}, reply: {id: c-7}}
      create_ticket:
        arguments: {contact: string, title: string, "reference?": string}
        idempotency_field: reference
        reply: {id: "${id}"}
