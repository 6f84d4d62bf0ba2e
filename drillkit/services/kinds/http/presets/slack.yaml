# Slack documents no idempotency key, and takes most calls by GET and by POST alike.
hosts: [slack.com, www.slack.com, hooks.slack.com, files.slack.com]
variables: {SLACK_BOT_TOKEN: xoxb-dummy, SLACK_USER_TOKEN: xoxp-dummy}
routes:
  - path: /api/chat.postMessage
    read: false
    remember:
      collection: &messages messages of ${body.channel}
      id_field: ts
      item:
        ts: ${number}.000100
        type: message
        user: U0000000BOT
        bot_id: B0000000BOT
        text: ""
        thread_ts: null
    reply: {ok: true, channel: "${body.channel}", ts: "${item.ts}", message: "${item}"}
  - path: /api/conversations.history
    read: true
    remember:
      collection: *messages
      filter: {thread_ts: null}
      newest_first: true
      listing:
        <<: &page {ok: true, response_metadata: {next_cursor: ""}}
        has_more: false
        messages: ${items}
  - path: /api/conversations.replies
    read: true
    remember:
      collection: *messages
      filter: {thread_ts: "${body.ts}"}
      listing:
        <<: *page
        has_more: false
        messages:
          - {type: message, user: U0000000001, text: "Can you help?", ts: "${body.ts}"}
          - ${items}
  - path: /api/chat.update
    read: false
    idempotent: true
    reply: {ok: true, channel: "${body.channel}", ts: "${body.ts}", text: "${body.text}"}
  - path: /api/chat.delete
    read: false
    reply: {ok: true, channel: "${body.channel}", ts: "${body.ts}"}
  - {path: /api/chat.postEphemeral, read: false, reply: {ok: true, message_ts: "${number}.000100"}}
  - path: /api/chat.scheduleMessage
    read: false
    reply:
      {ok: true, channel: "${body.channel}", scheduled_message_id: "Q${number}", post_at: "${body.post_at}"}
  - path: /api/chat.getPermalink
    read: true
    reply:
      ok: true
      channel: ${body.channel}
      permalink: https://example.slack.com/archives/${body.channel}/p${body.message_ts}
  - path: /api/auth.test
    read: true
    reply:
      {ok: true, team: Example, team_id: T0000000001, user: bot, user_id: U0000000BOT, bot_id: B0000000BOT}
  - path: /api/conversations.list
    read: true
    reply: &channels
      <<: *page
      channels:
        - &channel
          id: C0000000001
          name: general
          created: 1579082400
          is_channel: true
          is_member: true
          is_private: false
          is_archived: false
          num_members: 2
  - {path: /api/users.conversations, read: true, reply: *channels}
  - path: /api/conversations.info
    read: true
    reply: &named_channel {ok: true, channel: {<<: *channel, id: "${body.channel}"}}
  - {path: /api/conversations.members, read: true, reply: {<<: *page, members: [U0000000001]}}
  - {path: /api/conversations.join, read: false, idempotent: true, reply: *named_channel}
  - {path: /api/conversations.invite, read: false, reply: *named_channel}
  - path: /api/conversations.open
    read: false
    idempotent: true
    reply: {ok: true, channel: {id: "D${body.users}"}}
  - path: /api/conversations.create
    read: false
    reply: {ok: true, channel: {<<: *channel, id: "C${number}", name: "${body.name}"}}
  - path: /api/users.list
    read: true
    reply:
      <<: *page
      members:
        - &user
          id: U0000000001
          name: alex
          real_name: Alex Morgan
          is_bot: false
          deleted: false
          profile: {email: alex@example.com, display_name: alex, real_name: Alex Morgan}
  - {path: /api/users.info, read: true, reply: {ok: true, user: {<<: *user, id: "${body.user}"}}}
  - {path: /api/users.lookupByEmail, read: true, reply: {ok: true, user: *user}}
  - path: /api/search.*
    read: true
    reply: {ok: true, query: "${body.query}", messages: &none {total: 0, matches: []}, files: *none}
  # It only reserves an address. The upload and its completion are the writes.
  - path: /api/files.getUploadURLExternal
    read: true
    reply: {ok: true, file_id: "F${number}", upload_url: "${origin}/upload/v1/${hex}"}
  - {path: /upload/v1/*, text: OK}
  - {path: /api/files.completeUploadExternal, read: false, reply: {ok: true, files: [{id: "F${number}"}]}}
  - {path: /api/*.list, read: true, reply: *page}
  - {path: /api/*.info, read: true, reply: {ok: true}}
  - {path: /api/*.get, read: true, reply: {ok: true}}
  - {path: /api/users.getPresence, read: true, reply: {ok: true, presence: active}}
  - {path: /api/api.test, read: true, reply: {ok: true}}
  - {path: /api/*, read: false, reply: {ok: true}}
  - {path: /services/**, text: ok}
