# Messages, calls and verifications take no idempotency key.
hosts: [api.twilio.com, verify.twilio.com, lookups.twilio.com]
variables: {TWILIO_ACCOUNT_SID: AC00000000000000000000000000000000, TWILIO_AUTH_TOKEN: dummy-token}
routes:
  - path: /2010-04-01/Accounts/*/Messages.json
    status: 201
    remember:
      <<: &memory {id_field: sid, assume_exists: true, newest_first: true}
      item:
        <<: &sent
          account_sid: ${path.3}
          to: ${body.To}
          from: ${body.From}
          date_created: ${now_rfc2822}
          price: null
        sid: SM${hex}
        body: ${body.Body}
        status: queued
        direction: outbound-api
        num_segments: "1"
        error_code: null
        error_message: null
      listing: {messages: "${items}", next_page_uri: null}
  - path: /2010-04-01/Accounts/*/Calls.json
    status: 201
    remember:
      <<: *memory
      item: {<<: *sent, sid: "CA${hex}", status: queued, direction: outbound-api}
      listing: {calls: "${items}", next_page_uri: null}
  - method: GET
    path: /2010-04-01/Accounts/*/IncomingPhoneNumbers.json
    reply:
      incoming_phone_numbers: [{sid: PN00000000000000000000000000000000, phone_number: "+12025550101"}]
      next_page_uri: null
  - {method: GET, path: /2010-04-01/Accounts/*.json, reply: {friendly_name: Example, status: active}}
  - method: POST
    path: /v2/Services/*/Verifications
    status: 201
    reply: &verification
      {sid: "VE${hex}", service_sid: "${path.3}", to: "${body.To}", channel: "${body.Channel}", status: pending, valid: false}
  # A check uses the code up, so it is a write.
  - method: POST
    path: /v2/Services/*/VerificationCheck
    status: 201
    reply: {<<: *verification, status: approved, valid: true}
  - {method: GET, path: /v2/PhoneNumbers/*, reply: {phone_number: "${path.3}", valid: true, country_code: US}}
