# An account's messages. Auth is basic, and each page names the next, or null.
# MESSAGES_URL is https://api.twilio.com/2010-04-01/Accounts/SID/Messages.json
endpoints:
  - url: ${MESSAGES_URL}
    auth: { type: basic, username_env: TWILIO_SID, password_env: TWILIO_TOKEN }
    pagination: { type: next-url, next_url_path: $.next_page_uri }
    response:
      itemsPath: $.messages
      mappings:
        - elementType: node
          template:
            id: "{{item.sid}}"
            labels: [Message]
            properties:
              from: "{{item.from}}"
              status: "{{item.status}}"
