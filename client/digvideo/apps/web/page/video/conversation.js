// Questions about one video, and their answers as they are written.

import { follow } from "../kit/api.js";
import { dialog } from "../kit/dialog.js";
import { button, fill, h, submitting, words } from "../kit/dom.js";
import { middleOf } from "../kit/format.js";
import { icon } from "../kit/icons.js";
import { keepWithPlace, kept } from "../kit/place.js";
import { empty, failure, working } from "../kit/states.js";
import { forgetTurns, keepTurn } from "../kit/turns.js";
import { citations } from "./citations.js";

const MOST_HISTORY = 20; // the server looks no further back
const INVITATION = "About what is seen, said or written. The answer comes with the moments that it rests on.";
const STARTERS = ["Summarise this video.", "What happens in the first minute?"];
const IF_SLOW = "On a CPU an answer can take a minute, and longer if the video must first be indexed.";
const CUT_OFF = { message: "This question was stopped before it had its answer" };
const NOT_KEPT = { message: "This browser has no room to keep the answer, so a reload will lose it" };

export function conversation({ video_id }, turns, player, { onanswer, onexplain }, signal) {
  const log = h("div.log", { role: "log" }), send = h("button.primary.square");
  const clear = button(".quiet", "Clear", confirmClearing);
  const input = h("textarea", {
    rows: 1,
    maxLength: 8000,
    dir: "auto",
    value: kept("draft") ?? "",
    "aria-label": "Your question",
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      if (!asking) input.form.requestSubmit();
    },
  });
  let asking = null;

  function showControls() {
    fill(send, icon(asking ? "stop" : "ask")).ariaLabel = asking ? "Stop" : "Ask";
    input.placeholder = turns.length ? "Ask a follow-up" : "Ask about this video";
    clear.hidden = !turns.length || Boolean(asking);
  }

  function showAll() {
    const starters = STARTERS.map((question) => button("", question, () => begin(question)));
    fill(log, turns.length ? turns.map(row) : empty("chat", "Ask this video", h("p", {}, INVITATION), starters));
    showControls();
    requestAnimationFrame(toTheEnd);
  }

  function row(turn) {
    const reply = h("div.reply");
    if (turn.result) showResult(turn, reply);
    else showFailure(turn, reply, CUT_OFF);
    return h("article.turn", {}, words("p.question", turn.question), reply);
  }

  function showResult({ question, result }, reply) {
    fill(
      reply,
      result.question !== question && h("small", {}, "Understood as: ", words("span", result.question)),
      words(result.found ? "p.answer" : "p.answer.declined", result.answer),
      citations(result.citations, player, signal),
      button(".link", "Where it looked", () => onexplain(result)),
    );
  }

  function showFailure(turn, reply, error) {
    fill(reply, failure(error, button("", "Ask again", () => asking || ask(turn, reply))));
  }

  function begin(question) {
    const turn = { video_id, asked_at: Date.now(), question };
    if (!turns.length) fill(log);
    turns.push(turn);
    ask(turn, log.appendChild(row(turn)).lastChild);
    input.focus();
  }

  async function ask(turn, reply) {
    const until = AbortSignal.any([signal, (asking = new AbortController()).signal]);
    const progress = working("Looking", IF_SLOW), answer = words("p.answer.writing");
    const history = turns.slice(0, turns.indexOf(turn)).filter((one) => one.result).slice(-MOST_HISTORY).map(asHistory);
    const ontoken = (text) => {
      if (!answer.isConnected) fill(reply, answer);
      answer.append(text);
    };
    fill(reply, progress).ariaBusy = "true";
    showControls();
    toTheEnd();
    try {
      await keepTurn(turn);
      const json = { video: video_id, question: turn.question, history };
      turn.result = await follow("api/ask", { json, signal: until, onprogress: progress.showStage, ontoken });
      await keepTurn(turn).catch(() => log.append(failure(NOT_KEPT)));
      showResult(turn, reply);
      onanswer(turn.result);
    } catch (error) {
      showFailure(turn, reply, until.aborted ? CUT_OFF : error);
    }
    asking = reply.ariaBusy = null;
    showControls();
    toTheEnd();
  }

  /** The last question stays in sight, however long its answer. */
  function toTheEnd() {
    log.scrollTop = log.lastChild.offsetTop - 12;
  }

  function confirmClearing() {
    dialog({
      title: "Clear this conversation?",
      body: [h("p", {}, "It is kept only in this browser, and cannot be brought back.")],
      label: "Clear",
      dangerous: true,
      async act() {
        await forgetTurns(video_id);
        turns.length = 0;
        showAll();
      },
    });
  }

  const onsubmit = submitting(() => {
    if (asking) return asking.abort();
    if (input.value.trim()) begin(input.value.trim());
    input.value = "";
    keepDraft();
  });
  const keepDraft = () => keepWithPlace("draft", input.value);
  input.onchange = keepDraft;
  addEventListener("beforeunload", keepDraft, { signal });
  showAll();
  const header = h("header", {}, h("h2", {}, "Conversation"), clear), form = h("form", { onsubmit }, input, send);
  return h("section.panel.conversation", { "aria-label": "Conversation" }, header, log, form);
}

/** As `Result.turn` in the SDK. */
function asHistory({ result: { question, answer, query_type, citations: [best] } }) {
  return { question, answer, at_s: best && query_type === "localized" ? middleOf(best) : null };
}
