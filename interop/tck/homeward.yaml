users:
  tck:
    password: { env: TCK_PASSWORD }
    send: [">", "topic://>"]
    consume: [">", "topic://>"]
