package homeward.jms.cluster;

import static homeward.jms.cluster.Scenarios.answer;
import static homeward.jms.cluster.Scenarios.ask;
import static homeward.jms.cluster.Scenarios.engineOf;
import static homeward.support.JmsApp.next;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import homeward.support.Cluster;
import homeward.support.JmsApp;
import jakarta.jms.JMSException;
import java.util.HashMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Choosing an engine from a Qpid JMS URL. */
interface TargetingScenarios extends Scenarios {
    @ParameterizedTest
    @ValueSource(strings = {"C", "C.required", "C.preferred"})
    default void a_failover_URL_that_lists_every_engine_reaches_its_target(String target) throws Exception {
        assertThat(engineOf(cluster().targeting(target))).isEqualTo("C");
    }

    @ParameterizedTest
    @ValueSource(strings = {"failover:(%s)?failover.nested.amqp.vhost=C", "failover:(%s?amqp.vhost=C.preferred)"})
    default void a_failover_URL_reaches_a_target_that_it_does_not_list(String url) throws Exception {
        assertThat(engineOf(cluster().jmsAt(url.formatted(cluster().url("A"))))).isEqualTo("C");
    }

    @Test
    default void an_unknown_engine_is_refused_if_it_is_required_and_ignored_if_it_is_preferred() throws Exception {
        assertThatThrownBy(() -> on("B", "amqp.vhost=Z.required"))
                .isInstanceOf(JMSException.class)
                .hasMessageContaining("there is no engine \"Z\" in this cluster");
        assertThat(engineOf(on("B", "amqp.vhost=Z.preferred"))).isEqualTo("B");
    }

    @Test
    default void requestors_spread_over_targeted_connection_factories_share_one_scoped_queue() throws Exception {
        var quotes = unique("quotes");
        var replies = unique("scoped");
        var requestors = new HashMap<String, JmsApp>();
        for (var engine : Cluster.ENGINES) {
            var requestor = cluster().targeting(engine);
            ask(requestor, quotes, requestor.queue(replies), "tea for " + engine);
            requestors.put(engine, requestor);
        }

        var responder = on("B");
        var requests = responder.consumer(quotes);
        for (int i = 0; i < requestors.size(); i++) answer(responder, next(requests));

        awaitDepths(replies, 1, 1, 1);
        for (var engine : Cluster.ENGINES) {
            assertThat(requestors.get(engine).drain(replies)).containsExactly("re: tea for " + engine);
        }
    }
}
