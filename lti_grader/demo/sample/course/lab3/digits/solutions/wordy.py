number = int(input())
total = 0
done = False
while done == False:
    if number == 0:
        done = True
    else:
        digit = number - (number // 10) * 10
        total = total + digit
        number = (number - digit) // 10
print(total)
