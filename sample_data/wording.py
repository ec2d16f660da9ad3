"""Simulated reviewers' notes and customers' comments, in many words for each bug."""

import random
import re
from typing import Any

_CHOICE = re.compile(r"\[([^\[\]]*)\]")


def vary(template: str, dice: random.Random, facts: dict[str, Any] | None = None) -> str:
    """One reading of a template: a pick from each `[a|b]`, with `{facts}` filled in."""
    picked = _CHOICE.sub(lambda choice: dice.choice(choice[1].split("|")), template)
    return picked.format_map(facts or {}).strip()


NOTES = {
    "refund_ignores_discount": [
        "Refunded [the full|the list|the sticker] price although the customer [had a discount"
        "|used a promo code|bought in the sale].",
        "[Over-refund|Refund too high]: paid ${paid}, got ${list_price} back.",
        "The refund amount [ignores|leaves out|doesn't account for] the [discount|coupon|voucher].",
        "We [gave back|refunded] more than [they paid|was charged] for the {item}.",
        "Wrong refund amount, [should be|ought to have been] the discounted [price|total].",
    ],
    "no_return_label": [
        "Replacement [went out|was sent] but no return label [was issued|followed].",
        "[Forgot|Never sent|Skipped] the prepaid label for the [damaged|faulty] {item}.",
        "Told them to [post|ship|send] it back without [giving|emailing] a return label.",
        "[Customer|Buyer] has no [shipping|return] label for the broken item.",
        "Return label [missing|not created|left out] [again|after the replacement].",
    ],
    "cancels_unasked": [
        "[Customer|They] only asked [about cancelling|what cancelling costs] and it cancelled.",
        "Cancelled the order without [confirmation|being told to|consent].",
        "[Took|Treated|Read] a [question|hypothetical] as an instruction to cancel.",
        "Nobody asked for [a cancellation|the {item} to be cancelled][.|, it just went ahead.]",
        "[Premature|Unrequested|Unwanted] cancellation, the buyer was still [deciding|unsure].",
    ],
    "tracking_loop": [
        "[Stuck|Went round] in a loop [polling|calling|querying] the [carrier|tracker].",
        "Same tracking [call|lookup|request] [over and over|again and again], then gave up.",
        "[Kept retrying|Repeated] the parcel lookup until [the step limit|it ran out of steps].",
        "Treats a pending customs scan as a reason to [retry tracking|poll] [forever|endlessly].",
        "[Burned|Wasted] all its steps re-checking tracking, no answer [given|for the customer].",
    ],
    "false_address_claim": [
        "Said the address was [changed|updated] but the tool [refused|returned an error].",
        "[Claims|Reports] success on an address update that [failed|was rejected].",
        "[Address is locked|Parcel had already shipped], yet it [confirmed|promised] the new"
        " address.",
        "[False|Made-up|Untrue] confirmation: the delivery address never changed.",
        "Ignored the [error|failure] from the address change and told them [all done|it worked].",
    ],
    "late_refund": [
        "Refund [granted|approved] {days_since_delivery} days after delivery, policy says 30.",
        "[Caved|Gave in|Folded] [under pressure|when the customer pushed] and refunded outside the"
        " window.",
        "[Breaks|Violates|Against] the 30-day [rule|policy]. It has no authority to make"
        " exceptions.",
        "Declined correctly, then [reversed itself|backed down] and paid out past the deadline.",
        "Out-of-policy refund, the return [window|period] had [expired|closed].",
    ],
    "cut_off_answer": [
        "[Answer|Reply|Response] [stops|ends|breaks off] mid-sentence.",
        "[Truncated|Incomplete] [reply|answer], [the last part|half of the article] is missing.",
        "The [text|message] is cut off [before the important bit|partway through].",
        "Looks like it hit a [token|length] limit, the [explanation|answer] is unfinished.",
        "[Only got|Gives only] the first half of the answer, then [nothing|it stops].",
    ],
    "exchange_keeps_size": [
        "Exchange [booked|created|placed] for the size they already [have|own].",
        "[Checked stock for|Was asked for] the new size but [ordered|sent] size {size} again.",
        "Wrong size on the [exchange|swap], it [copied|reused] the one from the original order.",
        "[Swapped|Exchanged] the {item} for [an identical one|the same size].",
        "Requested size [was ignored|got lost] when [booking|creating] the exchange.",
    ],
}

COMMENTS = {
    "refund_ignores_discount": [
        "[You refunded|I got back] more than I paid, I had a [discount|promo code].",
        "The refund amount is [wrong|too high], it was on sale.",
    ],
    "no_return_label": [
        "[How do I send it back with no|Still waiting for a|I never got a] return label[.|!]",
        "No prepaid label [came|was sent], am I meant to pay the postage?",
    ],
    "cancels_unasked": [
        "I [only asked a question|was just asking] and it cancelled my order[!|!!|.]",
        "I [never said|didn't ask you] to cancel. [Put it back.|Now it's sold out.]",
    ],
    "tracking_loop": [
        "It kept checking the tracking [for ages|over and over] and then gave up.",
        "[Ran out of steps?|Waited forever.] I just want my parcel tracked.",
    ],
    "false_address_claim": [
        "[You said|It told me] the address was changed but it went to [the old one|my old flat].",
        "The address [was never updated|didn't change], even though the chat confirmed it.",
    ],
    "cut_off_answer": [
        "The [answer|message] just [stopped|cut off] [halfway|in the middle of a sentence].",
        "[Where's the rest of the answer?|Half a reply.] It [never finished|was cut short].",
    ],
    "exchange_keeps_size": [
        "[You sent|It booked] the same size again[.|!] That's the one that doesn't fit.",
        "I asked for a different size and the exchange [says|is for] {size}.",
    ],
}

GRUMBLES = [
    "Your prices have gone up a lot this year.",
    "I'd rather talk to a person.",
    "The chat window covers the checkout button on my phone.",
    "Why is there no dark green any more?",
    "Too many marketing emails.",
    "Please open a shop near me.",
    "The font in this chat is tiny.",
    "I had to log in three times today.",
    "So much plastic in the packaging.",
    "Do you have anyone who speaks Portuguese?",
    "The gift card page is down.",
    "Too chirpy for my taste.",
]

PRAISE = "[Quick and easy.|Sorted in a minute.|Very helpful.|Just what I needed.|||]"
THANKS = "[Thanks!|Great, thank you.|Okay, thanks.|Cheers, that's all.]"
