def is_prime(number):
    count = 0
    for divisor in range(1, number + 1):
        if number % divisor == 0:
            count = count + 1
    if count == 2:
        return True
    else:
        return False


number = int(input())
if is_prime(number) == True:
    print("prime")
else:
    print("not prime")
