# Add to .pre-commit-config.yaml. It needs certbudget on the PATH.
repos:
  - repo: local
    hooks:
      - id: certbudget
        name: Let's Encrypt rate limits
        language: system
        # The ledger's valid certificates are held, so only what is yet to be ordered is judged.
        entry: certbudget check deploy --held ledger.jsonl
        # A budget depends on the whole plan, and not only on the files that changed.
        pass_filenames: false
        files: ^(deploy/|ledger\.jsonl$|certbudget\.toml$)
