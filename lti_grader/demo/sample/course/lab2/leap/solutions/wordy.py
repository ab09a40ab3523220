year = int(input())
leap = False
if year % 4 == 0:
    leap = True
    if year % 100 == 0:
        leap = False
        if year % 400 == 0:
            leap = True
if leap == True:
    print("leap")
if leap == False:
    print("common")
