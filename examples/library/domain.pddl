; A robot with one tray takes books back to their shelves. Some rooms are dark at first,
; and a book can be shelved only in the light.
(define (domain library)
  (:requirements :strips :typing :negative-preconditions)
  (:types room book)
  (:predicates (door ?from ?to - room) (robot-in ?r - room) (dark ?r - room)
               (lying ?b - book ?r - room) (shelved ?b - book ?r - room)
               (carrying ?b - book) (tray-free))
  (:action go
    :parameters (?from ?to - room)
    :precondition (and (robot-in ?from) (door ?from ?to))
    :effect (and (not (robot-in ?from)) (robot-in ?to)))
  (:action light
    :parameters (?r - room)
    :precondition (and (robot-in ?r) (dark ?r))
    :effect (not (dark ?r)))
  (:action take
    :parameters (?b - book ?r - room)
    :precondition (and (robot-in ?r) (lying ?b ?r) (tray-free))
    :effect (and (carrying ?b) (not (lying ?b ?r)) (not (tray-free))))
  (:action shelve
    :parameters (?b - book ?r - room)
    :precondition (and (robot-in ?r) (carrying ?b) (not (dark ?r)))
    :effect (and (shelved ?b ?r) (tray-free) (not (carrying ?b)))))
