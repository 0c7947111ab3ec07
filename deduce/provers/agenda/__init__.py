"""The compiled agenda: any rules, in any order and under any beam, over hashed indexes."""
