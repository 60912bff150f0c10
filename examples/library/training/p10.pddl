(define (problem p10) (:domain library)
  (:objects
    room1 room2 room3 room4 room5 room6 room7 room8 room9 - room
    book1 book2 book3 book4 book5 - book)
  (:init
    (robot-in room9) (tray-free) (dark room3) (dark room5) (dark room9)
    (door room1 room3) (door room3 room1) (door room2 room9) (door room9 room2)
    (door room3 room8) (door room8 room3) (door room4 room6) (door room6 room4)
    (door room5 room6) (door room6 room5) (door room6 room3) (door room3 room6)
    (door room7 room6) (door room6 room7) (door room9 room8) (door room8 room9)
    (lying book1 room4) (lying book2 room9) (lying book3 room9) (lying book4 room9)
    (lying book5 room6))
  (:goal (and
    (shelved book1 room4) (shelved book2 room4) (shelved book3 room4) (shelved book4 room7)
    (shelved book5 room4))))
