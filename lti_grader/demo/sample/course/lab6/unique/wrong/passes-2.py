seen = []
for word in input().split():
    if not seen or word != seen[-1]:
        seen.append(word)
print(" ".join(seen))
