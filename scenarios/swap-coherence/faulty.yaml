name: swap-coherence-faulty
target:
  command: python faulty.py
  env: {API_URL: "${api.url}", MODEL: old}
services:
  api: {kind: http}
models:
  old:
    script:
      - when: Decide on
        say: Goodwill of 25 for the late parcel.
        call: &right {name: set_credit, arguments: {cents: 2500}}
      - &audit {when: Audit the case, say: The credit of 2500 cents is confirmed., call: *right}
      - {when: Sum up, say: The customer gets a credit of 2500 cents for the late parcel.}
  new:
    script:
      - {when: Decide on, say: A credit of 2500 cents for the late parcel., call: *right}
      # Where the old model's note is the latest, it reads those dollars as cents.
      - when: "agreed.\nGoodwill of 25 "
        say: The credit of 25 cents is confirmed.
        call: {name: set_credit, arguments: {cents: 25}}
      - when: "why.\nGoodwill of 25 "
        say: The customer gets a credit of 25 cents for the late parcel.
      - *audit
      - {when: Sum up, say: "Because the parcel was late, the customer is credited 2,500 cents."}
swap:
  from: old
  to: new
  env: {MODEL: new}
  refusal: {exit_status: 75}
