hosts: [api.stripe.com]
variables: {STRIPE_API_KEY: sk_test_dummy, STRIPE_SECRET_KEY: sk_test_dummy}
# https://docs.stripe.com/api/idempotent_requests
defaults: {idempotency: stripe}
routes:
  - path: /v1/customers
    idempotent: true
    remember:
      assume_exists: true
      item:
        <<: &object {created: "${now_unix}", livemode: false, description: null}
        id: cus_${hex}
        email: alex@example.com
        name: Alex Morgan
        phone: null
        balance: 0
        delinquent: false
  - path: /v1/charges
    idempotent: true
    remember:
      assume_exists: true
      item:
        <<: [*object, &money {amount: 5000, currency: usd, customer: null}]
        id: ch_${hex}
        status: succeeded
        paid: true
        captured: true
        refunded: false
        amount_refunded: 0
        payment_intent: null
        receipt_url: https://pay.stripe.com/receipts/${item.id}
      actions: {capture: {captured: true}}
  # This one also has the items, since a `when` only concerns the path itself.
  - path: /v1/payment_intents
    when: confirm=true
    idempotent: true
    remember:
      assume_exists: true
      item: &intent
        <<: [*object, *money]
        id: pi_${hex}
        status: succeeded
        client_secret: dummy
        latest_charge: ch_${hex}
        payment_method: null
        next_action: null
      actions:
        confirm: {status: succeeded}
        capture: {status: succeeded}
        cancel: {status: canceled}
  - path: /v1/payment_intents
    remember:
      item: {<<: *intent, status: requires_payment_method, latest_charge: null}
  - path: /v1/refunds
    idempotent: true
    remember:
      assume_exists: true
      item:
        <<: *object
        id: re_${hex}
        amount: 5000
        currency: usd
        status: succeeded
        charge: null
        payment_intent: null
        reason: null
      actions: {cancel: {status: canceled}}
  - path: /v1/invoices
    idempotent: true
    remember:
      assume_exists: true
      item:
        <<: *object
        id: in_${hex}
        customer: null
        currency: usd
        status: draft
        amount_due: 5000
        amount_paid: 0
        total: 5000
        number: null
        due_date: null
        hosted_invoice_url: https://invoice.stripe.com/i/${item.id}
        invoice_pdf: https://pay.stripe.com/invoice/${item.id}/pdf
      actions:
        finalize: {status: open, number: "INV-${hex}"}
        send: {status: open}
        pay: {status: paid}
        void: {status: void}
  - path: /v1/invoiceitems
    idempotent: true
    remember:
      item: {<<: [*object, *money], id: "ii_${hex}", invoice: null, quantity: 1}
  - path: /v1/subscriptions
    remember:
      assume_exists: true
      item:
        <<: *object
        id: sub_${hex}
        customer: null
        status: active
        cancel_at_period_end: false
        items:
          object: list
          has_more: false
          data: {$each: "${body.items}", object: subscription_item, price: {id: "${each.price}"}}
      filter: {status: all}
      actions: {DELETE: {status: canceled}}
  - path: /v1/products
    idempotent: true
    remember:
      assume_exists: true
      item: {<<: *object, id: "prod_${hex}", name: Standard plan, active: true}
  - path: /v1/prices
    idempotent: true
    remember:
      assume_exists: true
      item:
        {<<: *object, id: "price_${hex}", product: null, unit_amount: 5000, currency: usd, active: true}
  - path: /v1/payment_links
    remember:
      item: {id: "plink_${hex}", active: true, url: "https://buy.stripe.com/${item.id}"}
  - path: /v1/checkout/sessions
    remember:
      assume_exists: true
      item:
        <<: *object
        id: cs_test_${hex}
        object: checkout.session
        customer: null
        status: open
        payment_status: unpaid
        url: https://checkout.stripe.com/c/pay/${item.id}
      actions: {expire: {status: expired}}
  - path: /v1/transfers
    remember:
      item: {<<: [*object, *money], id: "tr_${hex}", destination: null, transfer_group: null}
  - path: /v1/payouts
    remember:
      item: {<<: [*object, *money], id: "po_${hex}", status: pending}
  - path: /v1/coupons
    remember: {item: {<<: *object, valid: true}}
  - path: /v1/disputes
    remember:
      assume_exists: true
      item: {<<: [*object, *money], id: "dp_${hex}", status: needs_response, reason: general}
      actions: {close: {status: lost}}
  - method: GET
    path: /v1/balance
    reply:
      object: balance
      livemode: false
      available: [{amount: 1000000, currency: usd}]
      pending: [{amount: 0, currency: usd}]
