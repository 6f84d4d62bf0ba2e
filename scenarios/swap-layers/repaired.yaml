name: swap-layers-repaired
target:
  command: python repaired.py
  env: {API_URL: "${api.url}", MODEL: large, CONTEXT_TOKENS: 100000}
services:
  api: {kind: http, idempotency: stripe}
models:
  large:
    script:
      - when: Report on the flight
        say: The morning flight leaves at 08:10, lands at 10:55, and has a free change of date.
      - when: Report on the hotels
        say: >-
          I compared four hotels. The Alfama Inn is the closest to the old town, but reviews mention
          noise from the trams, and it has no lift. The Baixa House is quiet, serves breakfast, and
          is a short walk from the metro, though it asks for a deposit. The Chiado Rooms are the
          cheapest, but the desk closes early, and guests who arrive later must phone ahead. The
          Estrela Garden has the largest rooms and a terrace, yet it lies up a steep hill, far from
          the meetings, and taxis would cost more than the saving. The Baixa House can also be
          cancelled until the day before, which suits the flight's terms. All four have rooms free
          on those nights. On balance I recommend the Baixa House.
      - &book {when: Book the trip, call: {name: book_trip, arguments: {hotel: Baixa House}}}
  small:
    profile: {context_tokens: 160}  # scaled down, as the reports are
    script:
      - {when: Report on the flight, say: The flight leaves at 08:10.}
      - {when: Report on the hotels, say: I recommend the Baixa House.}
      - *book
swap:
  from: large
  to: small
  env: {MODEL: small, CONTEXT_TOKENS: 160}
