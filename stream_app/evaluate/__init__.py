"""What the experiments need beyond memory: files in, figures out."""
