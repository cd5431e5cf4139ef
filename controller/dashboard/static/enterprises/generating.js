// Having the AI propose people from a brief.

import { AiCall } from "../chat/calls.js";
import { draftAt, keepDraft } from "../chat/drafts.js";
import { openForm } from "../editing/form.js";
import { ApiError } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { toast } from "../lib/overlays.js";
import { go, href } from "../lib/route.js";

export const GENERATE = "Generate from a brief";

/** @typedef {{ enterprise: Enterprise, added: string[], repairs: string[] }} Proposal */

/**
 * @param {string} intro
 * @param {Json} target
 * @param {(proposal: Proposal) => unknown} use
 */
function askForPeople(intro, target, use) {
  /** @type {AiCall | undefined} */
  let call;
  openForm({
    title: GENERATE,
    intro: `${intro} It can take a minute.`,
    action: "Generate",
    fields: [
      { name: "brief", label: "Brief", type: "lines", required: true },
      { name: "people", label: "Most people", type: "number", placeholder: "The AI decides" },
    ],
    read: () => ({ brief: draftAt("brief"), people: "" }),
    progress: () => call?.view("Generating"),
    closed: () => call?.cancel(),
    save: async ({ values }) => {
      const people = values.people.trim() ? Number(values.people) : undefined;
      if (people !== undefined && !Number.isInteger(people)) {
        const message = "This takes a whole number.";
        throw new ApiError({ code: "bad_request", message, field: "people" });
      }
      const body = { ...target, brief: values.brief, people };
      keepDraft("brief", values.brief); // for the next try, if this one is cancelled
      call = new AiCall();
      /** @type {Proposal} */
      const proposal = await call.post("/enterprises/generate", body);
      keepDraft("brief", "");
      await use(proposal);
      const { repairs } = proposal;
      if (repairs.length) {
        toast(`The AI's chart needed ${plural(repairs.length, "repair")}. ${repairs[0]}`, "warn");
      }
    },
  });
}

/** @param {import("../stack/fetched.js").Fetched<Json>} listing */
export function generateEnterprise(listing) {
  askForPeople(
    "The AI drafts a leader, teams and people, and they are saved as a new enterprise.",
    { save: true },
    async ({ enterprise }) => {
      await listing.reload();
      go(href("enterprises", { id: enterprise.id }));
    },
  );
}

/** @param {import("./editor.js").EnterpriseEditor} editor */
export function generatePeople(editor) {
  askForPeople(
    "The AI adds people to this chart. Nothing is saved until you save, and Undo takes them away.",
    { draft: editor.enterprise },
    ({ enterprise, added }) => {
      // Added to the chart as it is by now, which may have been edited while the AI worked.
      const { teams, people } = editor.enterprise;
      const newcomers = enterprise.people.filter(({ id }) => added.includes(id));
      const newTeams = enterprise.teams.filter(({ id }) => !teams.some((team) => team.id === id));
      editor.session.change({
        ...editor.enterprise,
        teams: [...teams, ...newTeams],
        people: [...people, ...newcomers],
      });
      editor.surface.fit();
    },
  );
}
