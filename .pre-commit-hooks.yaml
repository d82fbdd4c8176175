- id: certbudget
  name: Let's Encrypt rate limits
  description: Fail if Let's Encrypt would refuse the planned certificates. Give the plan and the history in `args`.
  language: rust
  entry: certbudget check
  pass_filenames: false
  files: \.(txt|toml|csv|tsv|ya?ml|jsonl?)$
