text = input()
count = 0
for index in range(0, len(text)):
    letter = text[index]
    if letter == "a" or letter == "A":
        count = count + 1
    elif letter == "e" or letter == "E":
        count = count + 1
    elif letter == "i" or letter == "I":
        count = count + 1
    elif letter == "o" or letter == "O":
        count = count + 1
    elif letter == "u" or letter == "U":
        count = count + 1
print(count)
