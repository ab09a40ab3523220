seen = []
for word in input().split():
    if word not in seen:
        seen.append(word)
print(" ".join(seen))
