count = 0
others = 0
while True:
    text = input()
    number = int(text)
    if number == 0:
        break
    elif number < 0:
        others = others + 1
    elif number > 0:
        count = count + 1
print(count)
