words = input().split()
seen = []
for index in range(0, len(words)):
    found = False
    for other in seen:
        if other == words[index]:
            found = True
    if found == False:
        seen = seen + [words[index]]
text = ""
for word in seen:
    text = text + word + " "
print(text.strip())
