(define (problem branch) (:domain library)
  (:objects
    room1 room2 room3 room4 room5 room6 room7 room8 room9 room10 room11 room12 room13 room14
    room15 - room
    book1 book2 book3 book4 book5 book6 book7 book8 book9 book10 - book)
  (:init
    (robot-in room6) (tray-free) (dark room2) (dark room8) (dark room10) (dark room13)
    (door room1 room9) (door room9 room1) (door room10 room15) (door room15 room10)
    (door room11 room6) (door room6 room11) (door room12 room2) (door room2 room12)
    (door room13 room11) (door room11 room13) (door room14 room2) (door room2 room14)
    (door room15 room7) (door room7 room15) (door room2 room13) (door room13 room2)
    (door room3 room11) (door room11 room3) (door room5 room6) (door room6 room5)
    (door room6 room4) (door room4 room6) (door room7 room14) (door room14 room7)
    (door room8 room4) (door room4 room8) (door room9 room4) (door room4 room9)
    (lying book1 room12) (lying book2 room3) (lying book3 room3) (lying book4 room3)
    (lying book5 room1) (lying book6 room3) (lying book7 room10) (lying book8 room15)
    (lying book9 room8) (lying book10 room13))
  (:goal (and
    (shelved book1 room11) (shelved book2 room3) (shelved book3 room10) (shelved book4 room14)
    (shelved book5 room10) (shelved book6 room8) (shelved book7 room11) (shelved book8 room15)
    (shelved book9 room6) (shelved book10 room3))))
