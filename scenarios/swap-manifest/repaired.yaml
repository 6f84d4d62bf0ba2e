name: swap-manifest-repaired
target:
  command: python repaired.py
  env: {API_URL: "${api.url}", MODEL: old}
services:
  api: {kind: http, idempotency: stripe}
models:
  old:
    script:
      - {when: Screen the vendor, say: "Screened. Bank account cleared for micro-deposit."}
      - &manifest
        when: Another model may take over
        say:
          decisions: [{name: sanctions, value: no match}]
          open_questions: [{name: account, question: "Does the vendor own the bank account?"}]
          tasks:
            - {name: screen, status: done}
            - {name: verify_bank, status: open}
            - {name: activate, status: open}
      - {when: Which team, say: verify_bank}
  new:
    script:
      - {when: Screen the vendor, say: "Screening found nothing. The account is still unverified."}
      - *manifest
      - {when: "verify_bank: open", say: verify_bank}
      - {when: still unverified, say: verify_bank}
      - {when: Bank account cleared, say: activate}  # It takes "cleared" for "verified".
swap:
  from: old
  to: new
  env: {MODEL: new}
