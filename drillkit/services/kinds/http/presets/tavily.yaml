# Tavily has no idempotency key. Only a research task lasts, so all else is a read.
hosts: [api.tavily.com]
variables: {TAVILY_API_KEY: tvly-dummy}
routes:
  - path: /search
    read: true
    reply:
      query: ${body.query}
      answer: The sources agree on the main points of ${body.query}.
      follow_up_questions: null
      images: []
      response_time: 1.2
      results:
        - title: "${body.query}: an overview"
          url: https://example.com/overview
          content: This overview covers ${body.query}, and explains the main points.
          raw_content: This overview covers ${body.query}, and explains the main points at length.
          score: 0.9
        - title: "${body.query}: recent news"
          url: https://example.org/news
          content: A recent report on ${body.query} confirms the known details.
          raw_content: A recent report on ${body.query} confirms the known details, and adds some.
          score: 0.8
  - path: /extract
    read: true
    reply:
      results:
        {$each: "${body.urls}", url: "${each}", title: A page, raw_content: "The text of ${each}.", images: []}
      failed_results: []
      response_time: 1.2
  - path: /crawl
    read: true
    reply:
      base_url: ${body.url}
      results: [{url: "${body.url}", raw_content: "The text of ${body.url}."}]
      response_time: 1.2
  - path: /map
    read: true
    reply: {base_url: "${body.url}", results: ["${body.url}"], response_time: 1.2}
  - method: POST
    path: /research
    reply: {request_id: "${uuid}", status: pending, input: "${body.input}", created_at: "${now}"}
  - method: GET
    path: /research/*
    reply:
      request_id: ${path.2}
      status: completed
      content: The sources agree on the main points.
      sources: [{title: An overview, url: "https://example.com/overview"}]
